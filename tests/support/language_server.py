"""A scripted language server, run as `python language_server.py BEHAVIOUR`.

It knows one thing: a name on a line that ends in `# N` or `// N` means the name that is defined on a line ending in
`# def N`. A name on a line that ends in `# library` is defined outside the project.
"""

import json
import re
import sys
import time
from pathlib import Path

behaviour = sys.argv[1]
files, renames = {}, 0
OUTSIDE = {"uri": "file:///usr/lib/library.py", "range": {"start": {"line": 0, "character": 0}}}


def send(**message):
    body = json.dumps(message).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    sys.stdout.buffer.flush()


def receive():
    length = int(sys.stdin.buffer.readline().split()[1])
    sys.stdin.buffer.readline()
    return json.loads(sys.stdin.buffer.read(length))


def places():
    """Of each word: the word, its marks, whether it is a definition, and its location."""
    for uri, text in files.items():
        for number, line in enumerate(text.split("\n")):
            code, _, mark = line.replace("//", "#").partition("#")
            for word in re.finditer(r"\w+", code):
                start, end = (len(line[:offset].encode("utf-16-le")) // 2 for offset in word.span())
                span = {"start": {"line": number, "character": start}, "end": {"line": number, "character": end}}
                yield word[0], set(mark.split()) - {"def"}, "def" in mark, {"uri": uri, "range": span}


def meant(params):
    here = (params["textDocument"]["uri"], params["position"])
    word, marks, *_ = next(place for place in places() if (place[3]["uri"], place[3]["range"]["start"]) == here)
    return marks, [(is_home, where) for other, its, is_home, where in places() if other == word and marks & its]


def rename(params):
    global renames
    renames += 1
    is_early = behaviour == "never ready" or (behaviour == "early" and renames == 1)
    changes = {OUTSIDE["uri"]: [{"range": OUTSIDE["range"], "newText": params["newName"]}]}
    for is_home, where in meant(params)[1]:
        if is_home or not is_early:
            changes.setdefault(where["uri"], []).append({"range": where["range"], "newText": params["newName"]})
    return {"changes": changes}


def start():
    Path("cache").write_text("A server writes where it likes.")
    send(id="a", method="workspace/configuration", params={"items": [{}, {}]})
    assert receive()["result"] == [None, None]
    if behaviour == "crash":
        sys.exit("out of memory")
    if behaviour == "silent":
        time.sleep(600)
    if behaviour == "garbled":
        print("Welcome!\r\n\r\n", flush=True)


def answer(method, params):
    match method:
        case "initialize":
            start()
            return {"capabilities": {}}
        case "initialized" if behaviour in ("busy", "always busy"):
            send(method="$/progress", params={"token": 1, "value": {"kind": "begin"}})
        case "textDocument/didOpen":
            assert Path(params["textDocument"]["uri"].removeprefix("file://")).is_file()
            files[params["textDocument"]["uri"]] = params["textDocument"]["text"]
        case "textDocument/didChange":
            files[params["textDocument"]["uri"]] = params["contentChanges"][0]["text"]
        case "textDocument/documentSymbol" if behaviour == "busy":
            send(method="$/progress", params={"token": 1, "value": {"kind": "end"}})
        case "textDocument/definition":
            marks, found = meant(params)
            return OUTSIDE if "library" in marks else [where for is_home, where in found if is_home]
        case "textDocument/references":
            return [where for _, where in meant(params)[1]]
        case "textDocument/rename":
            return {"changes": 7} if behaviour == "nonsense" else rename(params)
    return None


while True:
    message = receive()
    if behaviour == "refusing" and message["method"] == "textDocument/rename":
        send(id=message["id"], error={"code": -32803, "message": f"{message['params']['newName']} is taken"})
        continue
    result = answer(message["method"], message["params"])
    if "id" in message:
        send(id=message["id"], result=result)
