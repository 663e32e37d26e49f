"""`guard`: an openai client that stops loops.

It works on HTTP requests, below the SDK's methods. So every method and helper is guarded alike, and the SDK itself
makes the objects that the caller gets.

    guarded_client.py   guard: checks the settings and copies the client
    http_clients.py     sends, reads and closes. Only this file is written twice, for sync and for async
    guarded_call.py     decides about one call: what to send, when to try again, and what to answer
    attempt.py          one try: reads its bytes, and ends it at a loop
    event_batches.py    bytes to server-sent events, a batch at a time
    replies.py          what the two APIs share; chat_reply.py and responses_reply.py put events together
    watched_texts.py    gives each text of a reply to a LoopGuard
    rule_loader.py      loads LoopGuard in a thread
    log_rows.py         the rows of the log; log_file.py appends them
    reporting.py        warnings about loops, and about the guard's own failures
"""
