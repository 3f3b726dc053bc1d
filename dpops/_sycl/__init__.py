"""The Stream over dpctl: devices, queues, memory, loading and ordering."""
