"""What a report is made of, and how it is written to the terminal, HTML, Markdown and LaTeX. It knows no run."""
