"""A run's random sample of claims, its trusted labels, and the citation accuracy that they give."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from leadline.agent.common.records import digest
from leadline.eval.store.files import replace_file
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import CheckedClaim, Correction, Estimate, Key, SampleLabel

if TYPE_CHECKING:
    from leadline.eval.scoring.stats.corrected import JudgedClaims

FEWEST_LABELS = 20
_RULED_ON = ("correct", "partial", "unsupported", "idle")


class SampledClaim(NamedTuple):
    id: str
    key: Key
    citations: int
    judged: int
    passed: int


def judged_urls(claim: CheckedClaim) -> tuple[str, ...]:
    return tuple(check.url for check in claim.citations if check.verdict in _RULED_ON)


class ClaimSample:
    """The judged claims of a finished run, in an order that is random and that the run itself fixes.

    Only labels on an unbroken start of that order count, so labels that were picked by hand never do.
    """

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self._seed = folder.info.generated_by or folder.info.id  # scoring again keeps the order

    def identify(self, claim: CheckedClaim) -> str:
        return digest("sample", self._seed, *claim.key, claim.text, judged_urls(claim))[:16]

    @cached_property
    def order(self) -> list[SampledClaim]:
        return [claim for claim in self._claims if claim.judged]

    def read_claims(self, wanted: Iterable[SampledClaim]) -> Iterator[CheckedClaim]:
        for each in wanted:
            yield next(claim for claim in self.folder.claims.of(each.key) if self.identify(claim) == each.id)

    def read_labels(self) -> dict[str, SampleLabel]:
        return {label.id: label for label in self.folder.sample_labels}

    def read_usable_labels(self) -> list[SampleLabel]:
        """Those up to the first claim that has none, which is the next one to label."""
        given = self.read_labels()
        return [given[claim.id] for claim in takewhile(lambda claim: claim.id in given, self.order)]

    def store_labels(self, labels: Iterable[SampleLabel]) -> None:
        """A new label replaces the claim's earlier one. Hold the folder's lock."""
        merged = self.read_labels() | {label.id: label for label in labels}
        lines = (merged[name].model_dump_json().encode() + b"\n" for name in sorted(merged))
        replace_file(self.folder.sample_labels.path, lines)

    def estimate(self, labels: Sequence[SampleLabel]) -> tuple[Estimate, Correction] | None:
        """`labels` are the usable ones, or a start of them. None while there are too few."""
        import numpy as np

        from leadline.eval.scoring.stats.corrected import estimate_corrected

        if not labels or len(labels) < min(FEWEST_LABELS, len(self.order)):
            return None
        claims = self._counts
        correct = np.array([label.correct for label in labels], float)
        is_unclear = np.isnan(correct)

        def compute(use_judge: bool) -> Estimate:
            """An unclear label keeps the judge's verdict, and the interval reaches from all wrong to all right."""
            (value, *_), (_, low, _), (*_, high) = (
                estimate_corrected(
                    claims, np.where(is_unclear, guess[: len(labels)], correct), use_judge=use_judge
                )
                for guess in (claims.passed, 0 * claims.judged, claims.judged)
            )
            return Estimate(value=value, low=low, high=high, n=len(labels), unscored=int(is_unclear.sum()))

        return compute(use_judge=True), Correction(
            labels=len(labels),
            claims=len(self.order),
            labelled_by=tuple(sorted({label.by for label in labels})),
            disagreements=int((correct != claims.passed[: len(labels)])[~is_unclear].sum()),
            labels_alone=compute(use_judge=False),
        )

    @cached_property
    def _counts(self) -> "JudgedClaims":
        import numpy as np

        from leadline.eval.scoring.stats.corrected import JudgedClaims

        tasks = np.unique([claim.key[0] for claim in self._claims], return_inverse=True)[1]
        return JudgedClaims(tasks, *np.array([claim[2:] for claim in self._claims], float).T)

    @cached_property
    def _claims(self) -> list[SampledClaim]:
        """Those with a citation that counts. The ones that no judge ruled on come last."""
        claims = []
        for claim in self.folder.claims:
            verdicts = [check.verdict for check in claim.citations if check.verdict != "unscored"]
            if citations := len(verdicts) + len(claim.dangling):
                counts = citations, len(judged_urls(claim)), verdicts.count("correct")
                claims.append(SampledClaim(self.identify(claim), claim.key, *counts))
        return sorted(claims, key=lambda claim: (not claim.judged, claim.id))
