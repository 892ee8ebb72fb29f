"""Finding text in frames: the detector protocol, ONNX models and plug-ins, and detect-and-track."""
