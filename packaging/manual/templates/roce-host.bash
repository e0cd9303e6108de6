# bash completion for roce-host

_roce_host() {
	local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD - 1]} path= word flags words files
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case "${path:+$path }$word" in
{{- range .Commands}}{{if .Words}}
		"{{.Path}}") path="{{.Path}}" ;;
{{- end}}{{end}}
		esac
	done
	case "$path" in
{{- range .Commands}}
	"{{.Path}}")
		flags="{{range .Flags}}--{{.Name}} {{end}}--help"
		words="{{range .Subcommands}}{{.Name}} {{end}}{{if .TakesPorts}}$(command ls /sys/class/net){{end}}"
		files={{if .TakesFiles}}yes{{end}}
		case "$prev" in
{{- range .Flags}}{{if .Value}}
		--{{.Name}}) words= files={{if .TakesFile}}yes{{end}} ;;
{{- end}}{{end}}
		esac
		;;
{{- end}}
	esac
	[[ $cur == -* ]] && words=$flags files=
	COMPREPLY=()
	if [[ $files ]]; then
		compopt -o default
		return
	fi
	# Not compgen -W, which would expand what an interface's name holds.
	local -a choices
	read -rd '' -a choices <<<"$words"
	for word in "${choices[@]}"; do
		[[ $word == "$cur"* ]] && COMPREPLY+=("$(printf %q "$word")")
	done
	return 0
}

complete -F _roce_host roce-host
