"""Results for people. A report is a list of `blocks`; `text` prints them and `page` makes HTML of them."""
