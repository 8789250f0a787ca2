"""What is known of logs, as tables: words, remarks, frameworks and failure signatures."""
