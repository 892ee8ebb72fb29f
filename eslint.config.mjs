import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv*/", "build/", "textrbl_ds/{builder,leaderboard}/"] },
  { files: ["**/*.js"], languageOptions: { globals: globals.browser }, rules: js.configs.recommended.rules },
];
