version: 1
dark: false
colors:
  background: "#fbfbfd"
  surface: "#e9ecf3"
  text: "#232836"
  muted: "#5c657a"
  border: "#b9c0d0"
  accent: "#1f5bc4"
  good: "#19702f"
  warning: "#8a5a00"
  bad: "#c01c2e"
  recovered: "#7438bd"
