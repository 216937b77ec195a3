"""The one grammar of text. A line means the same whether it comes from a port or from a file."""
