-- For init.lua. The files in editors/vim give the filetype.
local server = { name = 'mixprops', cmd = { 'mixprops', 'lsp' } }
vim.api.nvim_create_autocmd('FileType', {
  pattern = { 'mixdata', 'toml' },
  callback = function()
    if vim.lsp.start then
      vim.lsp.start(server)
    else -- before Neovim 0.8
      vim.b.mixprops_client = vim.b.mixprops_client or vim.lsp.start_client(server)
      vim.lsp.buf_attach_client(0, vim.b.mixprops_client)
    end
    vim.bo.omnifunc = 'v:lua.vim.lsp.omnifunc'
  end,
})
