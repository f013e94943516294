version: 1
dark: false
colors:
  background: default
  surface: "#eeeeee"
  text: black
  muted: bright_black
  border: "#102030"
  accent: "#123456"
  good: green
  warning: "#aa5500"
  bad: bright_red
  recovered: cyan
