"""One pass over a whole draft: it removes repetition and contradiction, and writes the conclusion.

The model names sentences to change, and code refuses a change that would add an uncited claim.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from pydantic import Field

from leadline.agent.common.text import exact
from leadline.agent.common.text.abstention import is_abstention
from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.terms import terms
from leadline.agent.common.text.values import Values, missing_numbers
from leadline.agent.dialogue.actions import Action, Arguments, FormatError
from leadline.agent.dialogue.formats import user
from leadline.agent.dialogue.turns import ask
from leadline.agent.evidence.bank import MemoryBank, one_line
from leadline.agent.evidence.citations import MARKER, cited_ids
from leadline.agent.evidence.draft import Sentence, locate_sentences, replace_sentences
from leadline.agent.evidence.report import Part
from leadline.agent.evidence.sanitize import sanitize_markdown
from leadline.agent.evidence.writer import Brief, Writer


class Edit(Arguments):
    sentence: int = Field(description="Its number in the draft.")
    text: str = Field("", description="The new sentence, with its ids. Empty deletes it.")


class EditReport(Action):
    """Hand in the changes to the draft, and the conclusion if one is asked for."""

    name = "edit_report"
    edits: list[Edit] = Field(default_factory=list, description="Only the sentences that must change.")
    conclusion: str = Field("", description="Markdown, with an id such as [ev_3] in every sentence.")


class Editor:
    def __init__(self, writer: Writer, bank: MemoryBank, parts: Sequence[Part]) -> None:
        self._writer, self._parts = writer, parts
        numbers = count(1)
        self._numbered = [{next(numbers): each for each in locate_sentences(part.text)} for part in parts]
        self._sentences = {number: each for found in self._numbered for number, each in found.items()}
        self._sources = bank.retrieve(
            key for part in parts for key in cited_ids(part.text) if key in bank.ids
        )
        self._ids = [item.evidence_id for item in self._sources]
        said = [writer.question.text, *(f"{part.heading} {part.text}" for part in parts)]
        said += [f"{item.title} {item.site} {item.raw_snippet}" for item in self._sources]
        self._terms = set(terms("\n".join(said)))

    async def edit(self, closing: Brief | None) -> tuple[list[Part], str]:
        """Return the edited parts, and the conclusion that `closing` asks for."""
        writer, session = self._writer, self._writer.session
        draft = self._apply({number: f"{{{number}}} {each.text}" for number, each in self._sentences.items()})
        task = session.render(
            "editor/task", question=writer.question.text, draft=draft, evidence=self._sources, closing=closing
        )

        def check(reply: EditReport) -> None:
            if closing and (faults := self._review_conclusion(reply.conclusion, closing)[1]):
                raise FormatError("parameter", " ".join(faults), tolerated_after=1)

        with session.step("edit", "writer") as span:
            messages = [writer.prompter.instruct("editor/system"), user(task)]
            narrow = {
                "required": ["edits"],
                "properties": {"edits": {"items": {"required": ["sentence", "text"]}}},
            }
            reply = await ask(session, "writer", messages, EditReport, narrow=narrow, check=check, whole=True)
            changes, refused = self._review_edits(reply.edits)
            conclusion, faults = self._review_conclusion(reply.conclusion, closing) if closing else ("", [])
            made = [{"before": self._sentences[number].text, "after": new} for number, new in changes.items()]
            span.detail |= {"changes": made, "refused": [*refused, *faults], "text": conclusion}
        return self._apply(changes), conclusion

    def _apply(self, changes: dict[int, str]) -> list[Part]:
        return [
            replace(
                part, text=replace_sentences(part.text, {found[n]: changes[n] for n in found if n in changes})
            )
            for part, found in zip(self._parts, self._numbered, strict=True)
        ]

    def _review_edits(self, edits: Sequence[Edit]) -> tuple[dict[int, str], list[str]]:
        """Return the new text of each sentence that may change, and why the others may not."""
        changes, refused = {}, []
        for edit in edits:
            old, new = (
                self._sentences.get(edit.sentence),
                one_line(sanitize_markdown(edit.text.removeprefix(f"{{{edit.sentence}}}"), "", self._ids)),
            )
            if old is None:
                fault = "There is no such sentence."
            elif not edit.text:
                fault = "The report must open with its answer." if edit.sentence == 1 else ""
            elif new.startswith("|") != old.is_row or not new:
                fault = "It is not of the same form."
            else:
                fault = next(
                    filter(None, (self._find_fault(each, old.text) for each in locate_sentences(new))), ""
                )
            if fault:
                refused.append(f"Sentence {edit.sentence}: {fault}")
            else:
                changes[edit.sentence] = new
        return changes, refused

    def _review_conclusion(self, written: str, closing: Brief) -> tuple[str, list[str]]:
        """Return the conclusion without the sentences that add a claim, and what is wrong with those."""
        if not (text := sanitize_markdown(written, closing.title, self._ids)):
            return "", ["The conclusion is missing."]
        faults = {each: fault for each in locate_sentences(text) if (fault := self._find_fault(each))}
        return replace_sentences(text, dict.fromkeys(faults, "")), list(faults.values())

    def _find_fault(self, sentence: Sentence, replaced: str = "") -> str:
        claim, ids = MARKER.sub("", sentence.text), set(cited_ids(sentence.text))
        if not ids:
            only_shortens = replaced and not cited_ids(replaced) and set(terms(claim)) <= set(terms(replaced))
            return (
                "" if only_shortens or is_abstention(claim) else f'"{claim}" cites none of the draft\'s ids.'
            )
        cited = [item for item in self._sources if item.evidence_id in ids]
        known = [self._writer.question.text, *(f"{e.title}\n{e.published}\n{e.raw_snippet}" for e in cited)]
        known += [
            MARKER.sub("", each.text) for each in self._sentences.values() if ids & {*cited_ids(each.text)}
        ]
        new = missing_numbers(claim, Values("\n".join(known)))
        if language_of(claim) == "en":  # in other languages, a capital does not mark a name
            new += [name for term, name in exact.names(claim).items() if term not in self._terms]
        return f'"{claim}" has {", ".join(new)}, which the draft does not give for its ids.' if new else ""
