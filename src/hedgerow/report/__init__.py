"""Present results to people. A report is a list of `blocks`, which `text` prints and `page` renders as HTML."""
