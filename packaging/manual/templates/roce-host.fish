# fish completion for roce-host

function __roce_host_at -a wanted
    set -l path
    for word in (commandline -opc)[2..-1]
        if contains -- (string join ' ' -- $path $word){{range .Commands}}{{if .Words}} '{{.Path}}'{{end}}{{end}}
            set -a path $word
        end
    end
    test "$path" = "$wanted"
end

complete -c roce-host -f -l help -d 'show help'
complete -c roce-host -f
{{- range .Commands}}{{$at := printf "complete -c roce-host -n '__roce_host_at \"%s\"'" .Path}}
{{- range .Subcommands}}
{{$at}} -a {{.Name}} -d '{{fish .Usage}}'
{{- end}}
{{- range .Flags}}
{{$at}} -l {{.Name}}{{if .TakesFile}} -r -F{{else if .Value}} -x{{end}} -d '{{fish .Usage}}'
{{- end}}
{{- if .TakesFiles}}
{{$at}} -F
{{- else if .TakesPorts}}
{{$at}} -a '(__fish_print_interfaces)'
{{- end}}
{{- end}}
