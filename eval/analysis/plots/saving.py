"""Writes a comparison and its plots into a folder."""

import logging
from pathlib import Path

from leadline.eval.analysis.compare.comparison import compare_runs
from leadline.eval.analysis.compare.document import as_markdown
from leadline.eval.analysis.compare.records import Comparison
from leadline.eval.analysis.compare.report import comparison_blocks
from leadline.eval.store.files import write_output

_log = logging.getLogger(__name__)


def save_comparison(sweep_path: Path) -> None:
    """Compare a sweep's cells into its own folder. This never fails the sweep."""
    try:
        write_comparison(compare_runs(sweep_path), sweep_path)
    except Exception as error:
        _log.warning("The comparison was not saved (%s). No result is lost; try `leadline compare`.", error)


def write_comparison(comparison: Comparison, folder: Path) -> list[Path]:
    """Write comparison.json, comparison.md and plots/*.png. Return the plots."""
    text = as_markdown(comparison_blocks(comparison))
    write_output(folder / "comparison.json", comparison.model_dump_json(indent=2).encode() + b"\n")
    plots = []
    try:
        from leadline.eval.analysis.plots.gallery import draw_all

        plots = draw_all(comparison, folder / "plots")
    except Exception as error:
        _log.warning("The plots were not drawn (%s: %s). No result is lost.", type(error).__name__, error)
    images = "".join(f"\n![{plot.stem.replace('_', ' ')}](plots/{plot.name})\n" for plot in plots)
    write_output(folder / "comparison.md", (text + images).encode())
    return plots
