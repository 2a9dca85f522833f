"""Everything that runs as a process: the command line, the HTTP API and the Celery stages."""
