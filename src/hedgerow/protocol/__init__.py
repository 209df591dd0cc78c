"""The messages, statuses and limits that the service and the client share."""
