# Prints the word that Tab makes of the end of line $2, with the completions in folder $1. Zsh needs a terminal for that.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload -U compinit; compinit -u -D"
zpty -w shell 'roce-host() { print "completed<${@[-1]%=}>" }'
zpty -w shell "$2"$'\t'
zpty -r shell screen '*completed<[-a-z]*>*'
zpty -d shell
print -- ${${screen##*completed<}%%>*}
