#!/bin/sh
# Prints the checkout's version, in a form that dpkg and rpm both order rightly:
# 1.2.0~rc1 < 1.2.0 < 1.2.0+20270102190556.g1a2b3c4d (a later commit, by its time).
set -eu
if ! commit=$(TZ=UTC git log -1 --abbrev=8 --date=format-local:%Y%m%d%H%M%S --format=%cd.g%h 2>/dev/null); then
	echo 0.0.0
	exit
fi
tag=$(git describe --tags --match 'v[0-9]*' --abbrev=0 2>/dev/null || true)
version=$(echo "${tag:-v0.0.0}" | sed 's/^v//; s/-/~/g')
if [ -n "$(git status --porcelain --untracked-files=no)" ]; then
	echo "$version+$commit.dirty"
elif [ -n "$tag" ] && [ -z "$(git rev-list -1 "$tag..HEAD")" ]; then
	echo "$version"
else
	echo "$version+$commit"
fi
