"""Draw the README's plot from the demo table: python scripts/make_readme_plot.py"""

from pathlib import Path

import hedgerow as hr

results = hr.replay(hr.demo_table(), algorithms=["auto", "exp4", "thompson", "even-split"], seeds=32)
results.plot(bounds=False).savefig(Path(__file__).parent.parent / "docs/images/demo.png", dpi=110)
