"""The language server, driven by pytest-lsp's client with the capabilities of real editors."""

import asyncio
import os
import re
import sys
from pathlib import Path

import psutil
import pytest
import pytest_asyncio
from lsprotocol import types
from pytest_lsp import client_capabilities, make_test_lsp_client

from warpsafe.frontends.languages import SUFFIXES
from warpsafe.lsp.patches import edits_in

pytestmark = pytest.mark.asyncio

LAUNCH = "// warpsafe: groups=1 group_size=8 target=intel"
RACE = f"""\
{LAUNCH}
kernel void reverse(global int* out) {{
    local int tile[8];
    int me = get_local_id(0);
    /* 🙂é */ tile[me] = me;  // a comment
    out[me] = tile[7 - me];
}}
"""
ENDLESS = """\
// warpsafe: groups=4096 group_size=256
kernel void slow(global uint* out) {
    for (uint i = 0; i < 1000000; i++) out[get_global_id(0)] *= i;
}
"""


class Editor:
    def __init__(self, folder):
        self.folder, self.texts, self.published = folder, {}, asyncio.Queue()
        self.client = make_test_lsp_client()
        self.client.diagnostics = self  # the client stores each publication here
        self.client.feature(types.WORKSPACE_APPLY_EDIT)(lambda params: self.apply(params.edit))

    def __setitem__(self, uri, diagnostics):
        self.published.put_nowait((uri, list(diagnostics)))

    async def start(self, name):
        await self.client.start_io(sys.executable, "-P", "-m", "warpsafe", "lsp", "--stdio")
        self.process = psutil.Process(self.client._server.pid)
        capabilities = client_capabilities(name) if name else types.ClientCapabilities()
        params = types.InitializeParams(capabilities=capabilities, root_uri=self.folder.as_uri())
        self.offers = (await self.client.initialize_session(params)).capabilities

    def open(self, name, text, encoding="utf-8"):
        (self.folder / name).write_bytes(text.encode(encoding))
        uri = (self.folder / name).as_uri()
        self.texts[uri] = text
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "c", 0, text)))
        return uri

    def type(self, uri, text):
        self.texts[uri] = text
        change = types.TextDocumentContentChangeWholeDocument(text)
        document = types.VersionedTextDocumentIdentifier(version=1, uri=uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def save(self, name):
        uri = (self.folder / name).as_uri()
        (self.folder / name).write_bytes(self.texts[uri].encode())
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def close(self, uri):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def apply(self, edit):
        for uri, edits in edit.changes.items():
            self.type(uri, edited(self.texts[uri], edits))
        return types.ApplyWorkspaceEditResult(applied=True)

    async def diagnostics(self, uri):
        published, diagnostics = await asyncio.wait_for(self.published.get(), 100)
        assert published == uri
        return diagnostics

    async def actions(self, uri, line):
        cursor = types.Range(types.Position(line, 0), types.Position(line, 0))
        params = types.CodeActionParams(types.TextDocumentIdentifier(uri), cursor, types.CodeActionContext([]))
        return list(await self.client.text_document_code_action_async(params))

    async def run(self, action):
        if isinstance(action, types.Command):
            await self.client.workspace_execute_command_async(
                types.ExecuteCommandParams(action.command, action.arguments)
            )
        else:
            assert self.offers.code_action_provider.resolve_provider  # or no editor would ask
            if edit := (await self.client.code_action_resolve_async(action)).edit:
                self.apply(edit)
        return self.client.messages[-1].message

    async def running_check(self):
        while not self.process.children():
            await asyncio.sleep(0.02)
        return self.process.children()[0]


def edited(text, edits):
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    for edit in reversed(edits):
        assert edit.range.start.character == edit.range.end.character == 0
        lines[edit.range.start.line : edit.range.end.line] = [edit.new_text]
    return "".join(lines)


@pytest_asyncio.fixture
async def editor(tmp_path):
    (folder := tmp_path / "my kérnels").mkdir()
    (folder / "json.py").write_text("raise SystemExit('a module of the project was run')")
    yield (editor := Editor(folder))
    if editor.client._server.returncode is None:
        await editor.client.shutdown_session()
        assert editor.client._server.returncode == 0
    await editor.client.stop()


@pytest.mark.parametrize("name", ["visual-studio-code", None], ids=["VS Code", "an editor with no capabilities"])
async def test_a_race_is_shown_repaired_and_gone(editor, name):
    await editor.start(name)
    text = RACE.replace("\n", "\r\n")
    uri = editor.open("-a b.cl", text, "utf-8-sig")
    (race,) = await editor.diagnostics(uri)
    assert (race.code, race.severity) == ("data-race/missing-barrier", types.DiagnosticSeverity.Error)
    places = {each.location.range.start.line: each for each in race.related_information}
    assert places.keys() == {4, 5} and race.range.start.line in places
    write = places[4].location
    in_utf16 = text.splitlines()[4].encode("utf-16-le")
    assert in_utf16[2 * write.range.start.character : 2 * write.range.end.character].decode("utf-16-le") == "= me;"
    assert write.uri == uri and "writes" in places[4].message

    assert await editor.actions(uri, 2) == []
    (action,) = await editor.actions(uri, 4)
    assert await editor.actions(uri, 5) == [action]
    editor.type(uri, "// unsaved\r\n" + text)
    assert "save it first" in await editor.run(action)
    editor.type(uri, text)
    assert "barrier" in await editor.run(action)
    assert editor.texts[uri] == text.replace("    out[", "    barrier(CLK_LOCAL_MEM_FENCE);\r\n    out[")
    assert (editor.folder / "-a b.cl").read_bytes() == text.encode("utf-8-sig")

    editor.save("-a b.cl")
    assert await editor.diagnostics(uri) == []
    assert [len(reports) for reports in editor.client.progress_reports.values()] == ([2, 2, 2] if name else [])


async def test_a_header_is_followed(editor):
    await editor.start("neovim")
    header = editor.open("put.h", "\nvoid put(global int* out) { *out = get_local_id(0); }\n")
    uri = editor.open("k.cl", f'{LAUNCH}\n#include "put.h"\nkernel void k(global int* out) {{\n    put(out);\n}}\n')
    (race,) = await editor.diagnostics(uri)
    assert race.range.start.line == 3 and race.message.startswith("In put.h, line 2: ")
    assert race.related_information[0].location.uri == header

    editor.type(header, "void put(global int* out, int more) {}\n")
    editor.save("put.h")
    (refusal,) = await editor.diagnostics(uri)
    assert (refusal.code, refusal.range.start.line) == ("not-checked", 3) and "does not compile" in refusal.message
    assert await editor.actions(uri, 3) == []
    editor.close(uri)
    assert await editor.diagnostics(uri) == []


async def test_a_check_that_is_killed_is_no_pass_and_none_outlives_its_use(editor):
    await editor.start("neovim")
    uri = editor.open("slow.cl", ENDLESS)
    (await editor.running_check()).kill()
    (failure,) = await editor.diagnostics(uri)
    assert failure.code == "not-checked" and "no report" in failure.message

    editor.save("slow.cl")
    outdated = await editor.running_check()
    editor.save("slow.cl")
    while outdated.is_running():
        await asyncio.sleep(0.02)
    last = await editor.running_check()
    if os.name == "posix":
        editor.process.terminate()
    else:
        await editor.client.shutdown_session()
    await asyncio.wait_for(editor.client._server.wait(), 60)
    assert not last.is_running() and editor.published.empty()


async def test_a_patch_at_both_ends_of_a_file():
    patch = "--- a/a b.cl\t\n+++ b/a b.cl\t\n@@ -1,2 +1,2 @@\n-\ufeff-- x;\n+\ufeff++ x;\n b\n@@ -4 +4,2 @@\n-d\n"
    patch += "\\ No newline at end of file\n+D\n+E\n\\ No newline at end of file\n"
    assert edited("-- x;\nb\nc\nd", edits_in(patch)["a b.cl"]) == "++ x;\nb\nc\nD\nE"


async def test_the_extension_for_vs_code_names_every_suffix():
    extension = (Path(__file__).parents[2] / "editors/vscode/extension.js").read_text()
    named = re.search(r"KERNELS = .*?\*\.\{(.*?)\}", extension, re.DOTALL)[1]
    assert {f".{suffix}" for suffix in named.split(",")} == SUFFIXES.keys() - {".spv", ".fatbin"}
