"""One set of rules for CSV, aligned text and workbooks: titles, headers, units and totals."""
