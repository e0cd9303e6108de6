#!/bin/sh
# Runs every fuzz target in the module for the time given as $1.
set -eu
for package in $(go list ./...); do
	targets=$(go test -list '^Fuzz' "$package")
	for target in $(echo "$targets" | grep '^Fuzz'); do
		echo "fuzzing $package $target for $1"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" "$package"
	done
done
