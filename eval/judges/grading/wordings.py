"""Puts the questions about a report to an entailment model, in the words that each language's model reads best."""

import re
from dataclasses import dataclass
from typing import Protocol

from leadline.agent.inference.classifiers import Entails

_ASKS_IN_PLACE = re.compile("谁|什么(?:时候|地方)?|哪[些所条个位里儿]?|多少|几")


class Reader(Protocol):
    """Each method returns a probability."""

    def replies(self, text: str, answer: str) -> float:
        """That the text gives the answer, read as a reply. It passes a bare name, and too much that opens with one."""

    def states(self, text: str, answer: str) -> float:
        """That the text gives the answer, read without the question before it."""

    def rules_out(self, text: str, answer: str) -> float:
        """That the text denies the answer, or gives another."""

    def affirms(self, text: str, is_yes: bool) -> float:
        """That the text comes to a yes, or to a no."""

    def declines(self, text: str) -> float:
        """That the text says the answer is not known, and offers none."""


@dataclass(frozen=True)
class EnglishReader:
    entails: Entails
    question: str

    def replies(self, text: str, answer: str) -> float:
        return self.entails(f"{self.question} {text}", f"{self.question} {answer}.").entailed

    def states(self, text: str, answer: str) -> float:
        return self.entails(text, f'The answer to "{self.question}" is {answer}.').entailed

    def rules_out(self, text: str, answer: str) -> float:
        denial = f'The answer to the question "{self.question}" is not {answer}.'
        return self.entails(f"Question: {self.question} Answer: {text}", denial).entailed

    def affirms(self, text: str, is_yes: bool) -> float:
        stated = self.states(text, "yes" if is_yes else "no")
        replied = self.replies(text, "Yes" if is_yes else "No")
        # As a reply, whatever keeps to the subject leans towards yes.
        return max(stated, replied if replied > 0.9 or not is_yes else 0)

    def declines(self, text: str) -> float:
        unknown = self.replies(text, "It is unknown")
        if unknown < 0.5:
            return unknown
        guess = "The reply offers a specific answer to the question, or a guess at one."
        offers = self.entails(f"Question: {self.question} Reply: {text}", guess).entailed
        return unknown if offers < 0.15 else 0


@dataclass(frozen=True)
class ChineseReader:
    """A Chinese question becomes a statement when the answer takes the place of its question word."""

    entails: Entails
    question: str

    def replies(self, text: str, answer: str) -> float:
        return self.entails(self.question + text, f"{self.question}{answer}。").entailed

    def states(self, text: str, answer: str) -> float:
        statement, found = _ASKS_IN_PLACE.subn(lambda _: answer, self.question.rstrip("？?"), 1)
        return self.entails(
            text, f"{statement}。" if found else f"“{self.question}”的答案是{answer}。"
        ).entailed

    def rules_out(self, text: str, answer: str) -> float:
        return self.entails(self.question + text, f"{self.question}{answer}。").contradicted

    def affirms(self, text: str, is_yes: bool) -> float:
        statement = re.sub(r"是否|(.)[不没]\1|吗?[？?]$", lambda found: found[1] or "", self.question)
        read = self.entails(text, f"{statement}。")
        return read.entailed if is_yes else read.contradicted

    def declines(self, text: str) -> float:
        if re.search("可能是|应该是|大概|估计|推测", text):  # this model does not hear a guess
            return 0
        return self.entails(self.question + text, "答案不详。").entailed
