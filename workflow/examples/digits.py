"""Which modes of handwritten digits does a GAN learn?

It needs scikit-learn, which ships the data. Run it with: python workflow/examples/digits.py

The data are the test set of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak, from the UCI Machine Learning Repository: 1,797 pictures of 8 × 8 pixels.
"""

from pathlib import Path

from sklearn.datasets import load_digits

import saddlesweep

folder = Path("results/digits")
folder.mkdir(parents=True, exist_ok=True)
load_digits(as_frame=True).frame.to_csv(folder / "digits.csv", index=False)

# The file has a label, and three pixels that are always blank.
data = {"file": str(folder / "digits.csv"), "skip": ["target"], "constant": "drop"}
data |= {"scale": "overall", "image": [8, 8]}
games = {"trials": 32, "vectors": True, "grid": {"alpha": [5, 16, 50, 160], "rank": [3, 5]}}
sweep = {
    "model": "low_rank_gan",
    "data": data,
    "grid": {
        "alpha": {"log": [3, 300], "num": 100},
        "rank": [1, 2, 3, 4, 5, 6],
        **{"r": 1, "eta_fake": 0.6, "lam": 0, "q_max": 5},
    },
    "simulate": games,
    "on_rows": games,
}
results = saddlesweep.run({"results": str(folder), "sweeps": {"digits": sweep}})
answers = results["digits/answers"].to_dataset().sel(alpha=16, rank=3).reset_coords(drop=True)
print(answers[["level", "level_error", "norm2", "norm2_error"]].to_pandas())
