"""A verdict as text, Markdown, JUnit or HTML."""
