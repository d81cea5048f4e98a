// The theme that the host asked for, from the frame around this page, before the first paint.

{
  const theme = frameElement?.ownerDocument.documentElement.dataset.theme;
  if (theme) document.documentElement.dataset.theme ??= theme;
}
