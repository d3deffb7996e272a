"""Wiki pages: plain Markdown, and HTML as Confluence and Notion export it."""
