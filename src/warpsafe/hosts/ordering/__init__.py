"""Races between pieces of submitted work, whatever the API calls its streams or queues."""
