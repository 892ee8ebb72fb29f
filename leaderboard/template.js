$("button").onclick = async () => download("template.json", await ask("template"));
