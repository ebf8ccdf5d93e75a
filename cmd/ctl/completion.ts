import { command } from "../command.ts";
import { positional } from "../flags.ts";

const SCRIPTS: Record<string, string> = {
  bash: String.raw`_captf() {
  local line=\${COMP_LINE:0:COMP_POINT} words reply word
  read -ra words <<<"$line"
  [[ $line == *' ' ]] && words+=('')
  reply=$("\${words[0]}" __complete "\${words[@]:1}" 2>/dev/null)
  COMPREPLY=()
  while IFS= read -r word; do
    case $word in
      :0) compopt -o default 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("$word") ;;
    esac
  done <<<"$reply"
}
complete -F _captf captf kubectl-captf`,
  zsh: String.raw`#compdef captf kubectl-captf
_captf() {
  local -a reply
  reply=("\${(@f)$("\${words[1]}" __complete "\${(@)words[2,CURRENT]}" 2>/dev/null)}")
  compset -P '--*='
  if [[ $reply[-1] == :0 ]]; then _files; else compadd -- "\${(@)reply[1,-2]}"; fi
}
compdef _captf captf kubectl-captf
if [[ $funcstack[1] == _captf ]]; then _captf; fi`,
  fish: `function __captf
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -l flag (string match -r -- '^--[a-z-]+=' "$current")
  for word in ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    switch $word
      case :0
        __fish_complete_path "$current"
      case ':*'
      case '*'
        echo "$flag$word"
    end
  end
end
complete -c captf -c kubectl-captf -f -a '(__captf)'`,
};

export const completion = command({
  meta: { description: "Print a shell's completion script" },
  standalone: true,
  args: { SHELL: positional("bash, zsh or fish", { options: Object.keys(SCRIPTS) }) },
  examples: ["bash > ~/.local/share/bash-completion/completions/captf", "fish | source"],
  run(_flags, { args: [shell = ""] }) {
    // A raw template keeps the backslash that guards a dollar sign.
    console.log(SCRIPTS[shell]?.replaceAll("\\$", "$"));
  },
});
