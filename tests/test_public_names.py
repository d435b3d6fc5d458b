"""The import paths that a release's manual showed, and the `_target_` names that its runs store, still lead there."""

from pkgutil import resolve_name

import pytest

NAMES = {
    "agent.contract": "Agent Report",
    "agent.dialogue.turns": "act ask say",
    "agent.errors": "InputError",
    "agent.evidence.bank": "MemoryBank",
    "agent.evidence.reader": "Reader SearchAction",
    "agent.evidence.report": "Part assemble no_evidence",
    "agent.evidence.writing": "Brief write_part",
    "agent.methods.closed_book": "ClosedBook",
    "agent.methods.command": "Command",
    "agent.methods.react.agent": "ReAct",
    "agent.methods.rewoo.agent": "ReWOO",
    "agent.methods.todo": "Todo",
    "agent.methods.webweaver.agent": "WebWeaver",
    "agent.search.base": "Hit Page Search SearchOptions",
    "agent.search.corpus": "CorpusSearch",
    "agent.search.engines": "Brave Ddgs Merged SearXNG Tavily",
    "eval.api": "Observer Settings ask compare doctor gate mine resume run score sweep",
    "eval.claims.parser": "parse_report",
    "eval.claims.urls": "url_key",
    "eval.data.benchmarks": "DeepResearchBench WildGraphBench",
    "eval.data.hub": "HubDataset",
    "eval.data.local": "BundledDataset FileDataset",
    "eval.data.task": "Dataset Task TaskSet",
    "eval.judges.base": "Agreement Judge JudgeFailure Verdict",
    "eval.judges.lexical": "LexicalJudge",
    "eval.judges.llm": "LlmJudge",
    "eval.judges.local": "LocalJudge",
    "eval.published.alce": "Alce",
    "eval.published.coverage": "KeyPoints Nuggets",
    "eval.published.fact": "Fact",
    "eval.published.pairwise": "Pairwise",
    "eval.published.race": "Race",
    "eval.scoring.case": "Case Scorer",
    "eval.store.records": "Tally",
    "eval.testing": "assert_no_regression",
}


@pytest.mark.parametrize("module", NAMES)
def test_a_released_name_is_where_it_was(module):
    for name in NAMES[module].split():
        assert callable(resolve_name(f"leadline.{module}:{name}"))
