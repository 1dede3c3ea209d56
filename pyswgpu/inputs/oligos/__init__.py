"""Primers, guides and adapters, as spreadsheets and order forms write them."""
