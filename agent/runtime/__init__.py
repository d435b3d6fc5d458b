"""What an agent runs on: its session, and the journal, trace and tool calls behind it."""
