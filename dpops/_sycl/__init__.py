"""Running plans through dpctl: devices, queues, memory and ordering."""
