"""Opens an ONNX model on the CPU, with telemetry off."""

import os
from pathlib import Path
from typing import Any

from leadline.agent.inference.threads import model_threads


def onnx_session(model: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library starts
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = model_threads()
    # Idle threads must not spin while a chat model needs the cores.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
