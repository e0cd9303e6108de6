#compdef roce-host
{{range .Commands}}
_roce-host{{range .Words}}_{{.}}{{end}}() {
{{- if .Subcommands}}
	local state line
	local -a subcommands=(
{{- range .Subcommands}}
		'{{.Name}}:{{zsh .Usage}}'
{{- end}}
	)
{{- end}}
	_arguments \
{{- range .Flags}}
		'*--{{.Name}}{{if .Value}}={{end}}[{{zsh .Usage}}]{{if .Value}}:{{zsh .Value}}:{{if .TakesFile}}_files{{else}} {{end}}{{end}}' \
{{- end}}
		'--help[show help]'
{{- if .Subcommands}} '1: :->name' '*:: :->rest'
	case $state in
	name) _describe command subcommands ;;
	rest) _call_function - _roce-host{{range .Words}}_{{.}}{{end}}_$line[1] ;;
	esac
{{- else if .TakesFiles}} '*:file:_files'
{{- else if .TakesPorts}} '*:port:_net_interfaces'
{{- end}}
}
{{end}}
_roce-host "$@"
