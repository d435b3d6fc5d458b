"""Models that run inside Leadline: chat models on llama.cpp, classifiers and embeddings on ONNX Runtime."""
