"""The base of the results that show themselves in a terminal and in a notebook."""

from hedgerow.report.blocks import Block


class Report:
    """A subclass defines `blocks`. The renderers are slow to import, so they are imported when first used."""

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        from hedgerow.report.page import render_fragment

        return render_fragment(self.blocks())

    def __repr__(self) -> str:
        from hedgerow.report.text import render_text

        return render_text(self.blocks())
