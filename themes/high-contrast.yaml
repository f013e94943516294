version: 1
dark: true
colors:
  background: "#000000"
  surface: "#262626"
  text: "#ffffff"
  muted: "#dadada"
  border: "#bcbcbc"
  accent: "#5fd7ff"
  good: "#5fff87"
  warning: "#ffff5f"
  bad: "#ff9f9f"
  recovered: "#ffafff"
