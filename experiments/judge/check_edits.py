"""Judge the edits that were held out from fitting, each against its sentence's whole page.

python -m leadline.experiments.judge.check_edits DATA [--outputs FILE]
"""

from collections import defaultdict

from leadline.agent.common.text.sentence_index import evidence_of
from leadline.eval.judges.local import MODELS, decide, load_weights, unreadable
from leadline.eval.judges.signals import read
from leadline.experiments.judge.edits import edits
from leadline.experiments.judge.remembered import parse_arguments, remembered


def main() -> None:
    arguments = parse_arguments(__doc__)
    for language, model in MODELS.items():
        entails, weights = remembered(model, arguments.outputs), load_weights().weights[language]
        right = defaultdict(list)
        for edit in edits(arguments.data, language, held_out=True):
            evidence = evidence_of([edit.source.page])
            # An edit that gets no verdict counts as a miss.
            right[edit.kind].append(
                not unreadable(edit.claim, evidence)
                and decide(read(edit.claim, evidence, entails), weights).supported == edit.true
            )
        for kind, marks in sorted(right.items()):
            print(
                f"{language} {kind:<21} {sum(marks):>2} of {len(marks)} right ({sum(marks) / len(marks):.0%})"
            )


if __name__ == "__main__":
    main()
