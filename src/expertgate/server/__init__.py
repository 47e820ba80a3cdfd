"""A bank over HTTP, and its web page. It needs the `serve` extra, which only the modules that use it import."""
