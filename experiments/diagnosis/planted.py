"""Plants failures in real agents on a scripted model, and counts the diagnoses with the right type and step.

python experiments/diagnosis/planted.py development held_out
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from leadline.experiments.diagnosis.world import diagnosed
from leadline.experiments.loopback.server import LoopbackServer


def main() -> None:
    with LoopbackServer() as server, tempfile.TemporaryDirectory() as scratch:
        for batch in sys.argv[1:]:
            plants = import_module(f"leadline.experiments.diagnosis.{batch}").PLANTS
            marks = []
            for number, plant in enumerate(plants):
                failure, step = diagnosed(plant, server, Path(scratch, batch, str(number)))
                is_right = (plant.type, step) == ((failure.type, failure.step) if failure else (None, None))
                marks += [is_right] if plant.type else []
                if not is_right:
                    print(f"  {plant.agent}, {plant.name}: planted {plant.type} at {step}, got {failure}")
            print(f"{batch}: {sum(marks)} of {len(marks)} planted failures get the right type and step")


if __name__ == "__main__":
    main()
