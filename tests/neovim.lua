-- Run in Neovim on a record file that ends with Ann's record.

local function wait_for(what, condition)
  assert(vim.wait(30000, condition, 10), 'timed out waiting for ' .. what)
end

local function first_message()
  return (vim.diagnostic.get(0)[1] or {}).message or ''
end

local function type_keys(keys)
  vim.api.nvim_feedkeys(vim.api.nvim_replace_termcodes(keys, true, false, true), 'tx', false)
end

local function complete(label)
  local position = { line = vim.fn.line('.') - 1, character = vim.fn.strchars(vim.fn.getline('.')) }
  local params = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = position }
  local _, answer = next(assert(vim.lsp.buf_request_sync(0, 'textDocument/completion', params, 30000)))
  local item = vim.tbl_filter(function(it) return it.label == label end, answer.result)[1]
  vim.lsp.util.apply_text_edits({ assert(item, label .. ' is not offered').textEdit }, vim.api.nvim_get_current_buf(), 'utf-16')
end

local function run()
  assert(vim.bo.filetype == 'mixdata', vim.bo.filetype)
  type_keys('GOqouta_mb: 900,<Esc>')
  wait_for('the diagnostic', function() return first_message():find('unknown field') end)

  vim.ui.select = function(actions, _, choose) choose(actions[1], 1) end
  vim.lsp.buf.code_action()
  wait_for('the fix', function() return vim.fn.getline('.'):find('quota_mb: 900') end)

  type_keys('ospam_e<Esc>')
  complete('spam_enabled')
  complete('false')
  wait_for('a clean buffer', function() return first_message() == '' end)
  vim.cmd('write')
end

local ok, failure = pcall(run)
if not ok then
  io.stderr:write(failure, '\n', table.concat(vim.fn.getline(1, '$'), '\n'), '\n')
end
vim.cmd(ok and 'quitall' or 'cquit')
