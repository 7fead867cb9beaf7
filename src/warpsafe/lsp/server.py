"""Checks a file when it is opened or saved, and offers `fix` where there is a finding."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from uuid import uuid4

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from warpsafe import __version__
from warpsafe.errors import InputError
from warpsafe.files import read_file, require_regular
from warpsafe.frontends.languages import record_for_file
from warpsafe.lsp.commands import run_command
from warpsafe.lsp.diagnostics import SOURCE, WITHOUT_REPAIR, Diagnostics, lines_of, saved_lines
from warpsafe.lsp.patches import edits_in
from warpsafe.project.headers import is_header
from warpsafe.project.signs import defines_entry_point

CHECK = ["check", "--only-kernels", "--format", "sarif"]
FIX_COMMAND = "warpsafe.fix"
FIX_TITLE = "Repair this file with warpsafe fix"
QUICK_FIX = types.CodeActionKind.QuickFix
CHECKS_AT_ONCE = max(1, (os.cpu_count() or 1) // 2)  # the rest is left to the editor


class EditorServer(LanguageServer):
    def __init__(self) -> None:
        super().__init__(SOURCE, __version__, types.TextDocumentSyncKind.Full)
        self.was_shut_down = False
        self._open_files: dict[Path, str] = {}  # of kernels, each with the editor's own spelling of its URI
        self._checks: dict[Path, asyncio.Task[None]] = {}
        self._findings: dict[Path, list[types.Diagnostic]] = {}
        self._turns = asyncio.Semaphore(CHECKS_AT_ONCE)

    def opened(self, uri: str) -> None:
        file = _file_of(uri)
        if file and record_for_file(file.name):
            self._open_files[file] = uri
            if os.path.exists(file):  # noqa: PTH110 (it never raises); a new file is checked when it is first saved
                self._start_check(file)

    def saved(self, uri: str) -> None:
        if not (saved := _file_of(uri)):
            return
        if saved in self._open_files:
            self._start_check(saved)
        is_shared = not _stands_alone(saved)
        for file, other in self._open_files.items():
            if file != saved and (is_shared or saved.name in self.workspace.get_text_document(other).source):
                self._start_check(file)

    def closed(self, uri: str) -> None:
        file = _file_of(uri)
        if file and self._open_files.pop(file, None):
            self._stop_check(file)
            self._findings.pop(file, None)
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def actions(self, uri: str, selection: types.Range) -> list[types.CodeAction | types.Command]:
        """A repair takes seconds, so an action holds no edit until the user picks it."""
        file = _file_of(uri)
        findings = self._findings.get(file, []) if file else []
        lines = range(selection.start.line, selection.end.line + 1)
        if not (here := [finding for finding in findings if not _lines_of(finding, file).isdisjoint(lines)]):
            return []
        if _resolves_edits(self.client_capabilities):
            return [types.CodeAction(FIX_TITLE, QUICK_FIX, diagnostics=here, data=uri)]
        return [types.Command(title=FIX_TITLE, command=FIX_COMMAND, arguments=[uri])]

    async def repair(self, uri: str) -> types.WorkspaceEdit | None:
        """Also tells the user what the edit does, or why there is none."""
        file = _file_of(uri)
        if not (file and file in self._open_files and self._is_saved(file)):
            self.tell("warpsafe fix reads the file on disk, so save it first, as UTF-8")
            return None
        folder = self._folder_of(file)
        before = saved_lines(file)
        async with self._progress(f"repairing {file.name}"):
            output = await run_command(["fix"], file, folder)
        patch = edits_in(output.document.decode(errors="replace"))
        edits = {folder / path: changes for path, changes in patch.items()}
        if saved_lines(file) != before or not all(map(self._is_saved, edits)):
            self.tell(f"{file.name} changed while it was repaired, so it is left alone")
            return None
        self.tell(output.remarks, types.MessageType.Warning if output.status else types.MessageType.Info)
        changes = {self._open_files.get(path, path.as_uri()): each for path, each in edits.items()}
        return types.WorkspaceEdit(changes=changes) if changes else None

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Warning) -> None:
        self.window_show_message(types.ShowMessageParams(kind, message))

    def shutdown(self) -> None:
        """The checks have been stopped by now. pygls would go on to wait for its thread, which waits for input."""
        os._exit(0 if self.was_shut_down else 1)

    def _start_check(self, file: Path) -> None:
        self._stop_check(file)
        self._checks[file] = asyncio.create_task(self._check(file))

    def _stop_check(self, file: Path) -> None:
        if running := self._checks.pop(file, None):
            running.cancel()

    async def _check(self, file: Path) -> None:
        async with self._turns, self._progress(f"checking {file.name}"):
            found = await self._diagnose(file)
        self._findings[file] = [each for each in found if each.code not in WITHOUT_REPAIR]
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(self._open_files[file], found))

    async def _diagnose(self, file: Path) -> list[types.Diagnostic]:
        folder = self._folder_of(file)
        diagnostics = Diagnostics(file, folder, self.workspace.position_codec)
        try:
            output = await run_command(CHECK, file, folder)
        except OSError as error:
            return [diagnostics.notice(f"cannot start the check: {error}", "error")]
        try:
            sarif = json.loads(output.document)
        except ValueError:
            message = f"the check ended with status {output.status}, and no report\n{output.remarks}"
            return [diagnostics.notice(message.strip(), "error")]
        return list(diagnostics.from_sarif(sarif))

    def _folder_of(self, file: Path) -> Path:
        """The innermost folder of the workspace that holds the file, or else the file's own."""
        uris = [*self.workspace.folders, self.workspace.root_uri or ""]
        folders = set(map(_file_of, uris))
        return next((each for each in file.parents if each in folders), file.parent)

    def _is_saved(self, file: Path) -> bool:
        if file not in self._open_files:
            return True
        return lines_of(self.workspace.get_text_document(self._open_files[file]).source) == saved_lines(file)

    @asynccontextmanager
    async def _progress(self, message: str) -> AsyncIterator[None]:
        """Shows that work is going on, so that a file with no diagnostics yet is not taken for a correct one."""
        window = self.client_capabilities.window
        token = None
        if window and window.work_done_progress:
            with suppress(JsonRpcException):
                wanted = types.WorkDoneProgressCreateParams(uuid4().hex)
                # Shielded, since pygls reports an answer to a cancelled request as an error.
                await asyncio.shield(self.window_work_done_progress_create_async(wanted))
                token = wanted.token
                self.progress(types.ProgressParams(token, types.WorkDoneProgressBegin(SOURCE, message=message)))
        try:
            yield
        finally:
            if token:
                with suppress(ValueError, OSError):  # the editor has gone
                    self.progress(types.ProgressParams(token, types.WorkDoneProgressEnd()))


def _file_of(uri: str) -> Path | None:
    """None for a document that is no file, such as an untitled one."""
    path = to_fs_path(uri)
    return Path(path) if path else None


def _resolves_edits(editor: types.ClientCapabilities) -> bool:
    actions = editor.text_document.code_action if editor.text_document else None
    return bool(actions and actions.resolve_support and "edit" in actions.resolve_support.properties)


def _stands_alone(file: Path) -> bool:
    """Whether it has kernels of its own. Any other file may be an include, or hold settings."""
    if not record_for_file(file.name) or is_header(file.name):
        return False
    try:
        require_regular(file)
        return defines_entry_point(str(file), read_file(file))
    except InputError:
        return False


def _lines_of(finding: types.Diagnostic, file: Path | None) -> set[int]:
    others = (each.location for each in finding.related_information or ())
    return {finding.range.start.line, *(each.range.start.line for each in others if _file_of(each.uri) == file)}


def serve() -> None:
    """On standard input and output, until the editor ends the process."""
    server = EditorServer()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def on_open(params: types.DidOpenTextDocumentParams) -> None:
        server.opened(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def on_save(params: types.DidSaveTextDocumentParams) -> None:
        server.saved(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def on_close(params: types.DidCloseTextDocumentParams) -> None:
        server.closed(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([QUICK_FIX], resolve_provider=True))
    def on_code_action(params: types.CodeActionParams) -> list[types.CodeAction | types.Command]:
        if params.context.only and QUICK_FIX not in params.context.only:
            return []
        return server.actions(params.text_document.uri, params.range)

    @server.feature(types.CODE_ACTION_RESOLVE)
    async def on_resolve(action: types.CodeAction) -> types.CodeAction:
        action.edit = await server.repair(str(action.data))
        return action

    @server.command(FIX_COMMAND)
    async def on_fix(uri: str) -> None:
        """For an editor that cannot ask for an action's edit later."""
        if edit := await server.repair(uri):
            answer = await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, FIX_TITLE))
            if not answer.applied:
                server.tell("the editor did not apply the patch")

    @server.feature(types.SHUTDOWN)
    def on_shutdown(_: None) -> None:
        server.was_shut_down = True

    server.start_io()
