#!/bin/sh
printf 'Do you accept the licence terms? [yes/no] '
read -r answer
[ "$answer" = yes ]
