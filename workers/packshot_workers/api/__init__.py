"""The HTTP API. `server.run` starts it, and `routes/` holds one module for each kind of resource."""
