"""What the server takes on. Together these bound its memory and its use of the disk."""

BODY = 64 * 10**6
"""Bytes in one request to /predict."""
PARTS = 256
"""Files in one request to /predict."""
ANSWER = 256 * 10**6
"""Bytes in its answer. A small file can hold a large picture, which comes back restored as a PNG."""
REQUESTS = 128
"""Requests to /predict that are arriving, waiting or being answered."""
HELD = 512 * 10**6
"""Bytes that those requests and their answers hold between them."""
UPLOAD = 4 * 10**9
"""Bytes in a folder to learn from. They go to disk as they come."""
UPLOAD_FILES = 100_000
NAME = 1024
"""Characters in a file's name, with its folders."""
DEPTH = 16
"""Folders, one inside another."""
SILENCE = 30
"""Seconds for which a body may stop coming."""
RETRY = 1
"""Seconds after which a client that found the server full should try again."""
