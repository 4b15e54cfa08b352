import js from '@eslint/js';
import globals from 'globals';

// The ways in which a trace's text could become markup.
const MARKUP = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe'];

export default [
  js.configs.recommended,
  {
    languageOptions: { ecmaVersion: 2022, globals: globals.browser },
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-restricted-properties': ['error', ...MARKUP.map((property) => ({ property }))],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
];
