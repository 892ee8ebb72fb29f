"""The figures that the Text-RBL paper reports, in percent, on its own 369 videos. None was measured by this project."""

NOTICE = (
    "Reported by the Text-RBL paper on its own footage, which is not available here. Not comparable with these scores."
)
DETECTORS = {"psenet": "PSENet", "dbnet": "DBNet", "jiang": "Jiang et al."}

TABLE_2 = {"Video-011": 92.1, "Video-060": 88.5, "Video-061": 89.7, "Video-070": 91.6, "Video-202": 93.0}
# P, R and F on Raw, on Blur and on LR first frames, by detector and training data.
TABLE_3 = {
    ("psenet", "raw"): (87.05, 93.19, 90.01, 82.18, 77.25, 79.64, 80.85, 92.46, 86.27),
    ("psenet", "blur"): (91.26, 91.48, 91.37, 90.51, 88.25, 89.37, 86.59, 86.37, 86.48),
    ("psenet", "lr"): (89.69, 91.00, 90.34, 89.33, 73.25, 80.49, 86.97, 89.29, 88.12),
    ("psenet", "mix"): (93.19, 93.19, 93.19, 93.80, 90.75, 92.25, 92.84, 91.48, 92.16),
    ("dbnet", "raw"): (91.73, 83.70, 87.53, 89.52, 70.50, 78.88, 91.04, 76.64, 83.22),
    ("dbnet", "blur"): (93.44, 83.21, 88.03, 92.12, 76.00, 83.29, 91.92, 80.29, 85.71),
    ("dbnet", "lr"): (95.39, 85.64, 90.26, 94.50, 73.00, 82.37, 96.66, 84.43, 90.13),
    ("dbnet", "mix"): (96.71, 85.89, 90.98, 91.90, 82.25, 86.81, 96.39, 84.43, 90.01),
    ("jiang", "raw"): (93.15, 89.29, 91.18, 86.96, 65.00, 74.39, 87.60, 79.08, 83.12),
    ("jiang", "blur"): (96.61, 90.27, 93.33, 93.36, 81.25, 86.90, 96.43, 85.40, 90.58),
    ("jiang", "lr"): (94.64, 90.27, 92.40, 91.30, 68.25, 78.11, 91.62, 87.83, 89.69),
    ("jiang", "mix"): (96.20, 92.46, 94.29, 95.47, 89.50, 92.39, 94.22, 91.24, 92.71),
}
# Jiang et al.: P, R and F on ICDAR 2015 and on Raw first frames, trained on ICDAR 2015 alone and with Raw.
TABLE_4 = {
    "second": (77.79, 74.53, 76.12, 59.62, 60.34, 59.98),
    "second + raw": (78.22, 74.53, 76.33, 94.62, 89.78, 92.13),
}
# P, R and F on all Raw, Blur and LR frames, by detector and tracker.
TABLE_5 = {
    ("psenet", "none"): (92.75, 93.25, 93.00, 92.30, 90.86, 91.58, 93.75, 92.74, 93.24),
    ("psenet", "kcf"): (90.49, 89.37, 89.93, 90.38, 93.27, 91.80, 94.40, 93.75, 94.07),
    ("psenet", "samf"): (98.75, 97.53, 98.14, 94.17, 97.18, 95.65, 96.96, 96.59, 96.77),
    ("dbnet", "none"): (96.82, 86.72, 91.49, 92.60, 81.46, 86.67, 97.05, 86.19, 90.73),
    ("dbnet", "kcf"): (95.21, 88.58, 91.77, 95.04, 88.28, 91.53, 94.71, 92.98, 93.84),
    ("dbnet", "samf"): (99.12, 92.22, 95.55, 95.95, 89.12, 92.41, 94.92, 93.19, 94.05),
    ("jiang", "none"): (96.78, 92.85, 94.77, 95.05, 89.30, 92.09, 95.11, 91.49, 93.26),
    ("jiang", "kcf"): (93.21, 90.03, 91.59, 93.57, 91.16, 92.53, 94.20, 94.45, 94.33),
    ("jiang", "samf"): (97.23, 93.91, 95.54, 93.95, 91.53, 92.73, 94.60, 94.85, 94.73),
}
# P, R and F on all Raw frames with KCF, by detector and failure detection.
TABLE_6 = {
    ("psenet", "off"): (90.49, 89.37, 89.93),
    ("psenet", "on"): (95.65, 89.35, 92.39),
    ("dbnet", "off"): (95.21, 88.58, 91.77),
    ("dbnet", "on"): (97.75, 88.58, 92.94),
    ("jiang", "off"): (93.21, 90.03, 91.57),
    ("jiang", "on"): (95.73, 89.87, 92.71),
}
# Frames a second.
TABLE_7 = {
    ("psenet", "none"): 0.71,
    ("dbnet", "none"): 4.20,
    ("jiang", "none"): 2.73,
    ("jiang", "kcf"): 106.0,
    ("jiang", "samf"): 5.38,
}
