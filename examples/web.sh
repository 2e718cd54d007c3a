#!/bin/sh
while true; do
  printf 'HTTP/1.0 200 OK\r\n\r\nHello from %s\n' "$(hostname)" | nc -l -p 80
done &
