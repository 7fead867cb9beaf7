// Starts `warpsafe lsp` once a kernel file is open.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const KERNELS = {
  scheme: "file",
  pattern: "**/*.{cl,ocl,cu,cuh,hip,metal,comp,frag,glsl,hlsl,compute,slang,wgsl,wesl,ptx}",
};
// Saving one of these may change what is found in the open kernels.
const INCLUDES = { scheme: "file", pattern: "**/*.{h,hh,hpp,inc,inl,clh,glslh,hlsli,cginc,toml}" };

let client;

function startFor(document) {
  if (client || !vscode.languages.match(KERNELS, document)) {
    return;
  }
  const command = vscode.workspace.getConfiguration("warpsafe").get("command");
  client = new LanguageClient("warpsafe", { command, args: ["lsp"] }, { documentSelector: [KERNELS, INCLUDES] });
  client.start();
}

exports.activate = (context) => {
  context.subscriptions.push(vscode.workspace.onDidOpenTextDocument(startFor));
  vscode.workspace.textDocuments.forEach(startFor);
};

exports.deactivate = () => client?.stop();
